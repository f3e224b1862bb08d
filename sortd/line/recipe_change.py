"""When a new recipe may go to vision."""

from sortd.ipc.messages import RecipeLoaded, UseRecipe


class RecipeChange:
    """Most take over at once. One that moves the camera or the gates waits for a clear belt."""

    def __init__(self) -> None:
        self.current: UseRecipe | None = None
        self.wanted: UseRecipe | None = None
        self._loading: UseRecipe | None = None
        self._last_good: UseRecipe | None = None  # outlives the vision process

    @property
    def in_use(self) -> UseRecipe | None:
        """The recipe that vision sorts by. One that is yet to be taught only sets the camera."""
        return self.current if self.current and self.current.path else None

    @property
    def is_idle(self) -> bool:
        return self.wanted is None and self._loading is None

    @property
    def holds_feeder(self) -> bool:
        return self._needs_clear_belt(self.wanted) or self._needs_clear_belt(self._loading)

    def want(self, recipe: UseRecipe) -> None:
        self.wanted = recipe

    def release(self, belt_is_clear: bool) -> UseRecipe | None:
        if self._loading or (self._needs_clear_belt(self.wanted) and not belt_is_clear):
            return None
        self._loading, self.wanted = self.wanted, None
        return self._loading

    def on_loaded(self, loaded: RecipeLoaded) -> None:
        if self._loading and self._loading.version == loaded.version:
            if loaded.error is None:
                self.current = self._last_good = self._loading
            elif self.current is None and self._loading is not self._last_good:
                self.wanted = self.wanted or self._last_good
            self._loading = None

    def start_again(self) -> None:
        """A new vision process knows no recipe."""
        self.wanted = self.wanted or self._loading or self._last_good
        self.current = self._loading = None

    def _needs_clear_belt(self, recipe: UseRecipe | None) -> bool:
        if recipe is None or self.current is None:
            return False
        return (recipe.camera, recipe.strokes_s) != (self.current.camera, self.current.strokes_s)
