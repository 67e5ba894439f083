const assert = require("node:assert");
const { money } = require("../basket.js");

assert.strictEqual(money(1250), "$12.50");
assert.strictEqual(money(-5), "-$0.05");
