"""Linear finite elements, made cheap for many heads that share one mesh."""
