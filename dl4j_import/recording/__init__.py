"""Recording a running Java program: the agent, and the folder that `migrate` reads."""
