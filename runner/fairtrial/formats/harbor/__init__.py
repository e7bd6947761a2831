"""Harbor's task folders and jobs."""
