const assert = require("node:assert");
const { pages } = require("../basket.js");

assert.strictEqual(pages(7, 3), 3);
assert.strictEqual(pages(6, 3), 2);
