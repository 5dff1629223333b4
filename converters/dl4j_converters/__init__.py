"""Private: reads DL4J's files and lowers them to Keras. Import `dl4j_import` instead."""
