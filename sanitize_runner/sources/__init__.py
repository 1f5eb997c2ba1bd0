"""The user's files: finding them, reading their code, and naming addresses in their binaries."""
