"""Between Python's values and JSON, with nothing lost.

"Plain" data is what `json.loads` gives: dicts with text keys, lists, text, finite numbers, bools and None.
`plain` turns a value into such data, `typed` builds the declared type from it, and `checks` compares the two.
"""
