"""The queries behind the dashboard's pages. web/ serves the pages."""
