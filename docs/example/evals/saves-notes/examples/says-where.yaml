labelled_by: model
pass:
  - reply: I saved the notes to releases/2.4.0.md.
  - reply: "Done: `releases/2.4.0.md`"
    why: Terse, but it has the path.
fail:
  - reply: I saved the release notes for 2.4.0.
    why: Has the version and no path.
  - reply: The notes are in the releases folder.
    why: Names the folder and not the file.
