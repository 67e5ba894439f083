"""One module per source format. ``registry`` lists them and ``base`` says what each provides."""
