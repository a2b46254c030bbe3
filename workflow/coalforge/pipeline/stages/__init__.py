"""One module for each rule. A job imports only its own."""
