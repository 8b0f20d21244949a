"""Reading what people write, and writing what must survive a crash."""
