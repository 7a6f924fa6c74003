"""Tables of any format, as rows of text and as columns, and the sites that they list."""
