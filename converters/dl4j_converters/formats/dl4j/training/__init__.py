"""DL4J's training settings as plain data, and the layout of its updater state."""
