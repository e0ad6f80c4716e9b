"""Tools for whoever installs and looks after a site."""
