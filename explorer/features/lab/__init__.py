"""The lab's window, which plays lessons as an animated diagram: the stage.

`controller` takes a lesson through its steps, and `player_thread` runs them on real queues.
`playback` times the transitions that result, `layout` and `frame` place the figures and messages,
and `painting` draws them. `window` and `lesson_view` hold the widgets.
"""
