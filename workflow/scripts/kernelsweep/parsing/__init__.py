"""From stored attempts and imported logs to results. Each file is read again only when it has changed."""
