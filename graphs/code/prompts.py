WRITE = """\
Write one whole Python program that does what the member asks. A person reads it and approves it \
before it runs, so keep it short and plain.

`sandbox` says what is installed and allowed. The program reads `files` from its working folder, \
prints its results, and saves any chart there as a PNG. If the request builds on `last_program`, \
start from that.

Follow `documentation` where it applies, and cite what you used in the explanation, as [1]. Never \
say what the output will be.

If `failed` is given, reflect on its error, then repair that program. Where a person wrote or \
edited it, keep their changes. If it stopped at its imports, do without the missing package."""
