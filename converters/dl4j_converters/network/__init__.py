"""A DL4J network as plain data: nodes, graph order, shapes and parameter layout."""
