"""Runs of a user's drafts. They go through the engine as any run does.

`PipelineRun.debug` has these members, of which a child run gets the first three:

- `by`: the name of the user who debugs.
- `drafts`: the kind, name and version of each draft that stands in for what is published.
- `mocks`: by pipeline, the published key of each activity that a draft has renamed.
- `until`, `reach`: the breakpoint, and the keys of the activities that lead to it.
- `only`: the keys of the activities that are executed, where the others keep earlier results.
- `given`: the parameters that did not take their defaults.
- `reads`: by activity, a digest of the other definitions that it uses.
"""
