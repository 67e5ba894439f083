const assert = require("node:assert");
const { cheapest } = require("../basket.js");

const prices = [100, 25, 9];
assert.strictEqual(cheapest(prices), 9);
assert.deepStrictEqual(prices, [100, 25, 9]);
