"""Other tools' formats: their tasks and their results, in and out."""
