// Helpers for a shopping basket, each with a planted defect.

exports.pages = (count, size) => Math.floor(count / size);

exports.money = (cents) => "$" + cents / 100;

exports.cheapest = (prices) => prices.sort()[0];
