"""The handlers behind menus, buttons and shortcuts."""
