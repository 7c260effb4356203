"""The HTTP server. It is imported only when something listens, so an idle daemon stays light."""
