"""Pictures of any game. A game's `Artist` makes a `Scene`, which becomes SVG, pixels, a window or an animation.

Modules that kernels import load this package only inside functions, so that an edit to a drawing compiles nothing.
"""
