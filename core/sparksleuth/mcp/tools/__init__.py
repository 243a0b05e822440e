"""One file for each tool, or pair of tools: parameters, result, answer and description."""
