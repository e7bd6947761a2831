"""Plans and carries out runs. It neither prints nor prompts, and works in any thread."""
