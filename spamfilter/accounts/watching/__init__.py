"""Keep the accounts served: watch them, start at login, and notice when that has stopped."""
