"""What a comparison can end in, besides agreement and a difference."""

NOT_COMPARED = "no input was found on which to compare with CPython"
