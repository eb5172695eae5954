"""`cudaop matrix`: one wheel that holds a project's ops for several toolchains."""
