"""Where documents come from: folders, files, pages, whole sites and services."""
