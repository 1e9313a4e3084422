"""What starts what: a factory's triggers, pipelines and datasets as one graph."""
