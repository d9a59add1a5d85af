"""Converts projects of formats 1 and 2 to today's. No other code knows those formats.

Their takes record what the model was told, and not what the user gave. So each is compared with
the story that its project stored, by the wording and the defaults of those releases, and whatever
agrees counts as given. Those rules are written out here, and must not follow today's.
"""
