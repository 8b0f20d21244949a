"""What a game provides, and how Petri finds, describes and steps one."""
