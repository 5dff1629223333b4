"""Maven, the JVM, and the Java program that runs a model in the real DL4J."""
