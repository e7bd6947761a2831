"""Works out which files make up an agent's set-up, and how they differ between the arms."""
