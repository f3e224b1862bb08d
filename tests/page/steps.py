"""What an operator does on the page, by touch."""

from playwright.sync_api import expect

from tests.page.rig import on_each_screen


def tap(scope, name):
    scope.get_by_role("button", name=name, exact=True).tap()


def go_to(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view, exact=True).tap()
    expect(page.locator(f"#view.{view.lower()}")).to_be_visible()


def type_into(field, text):
    """Key by key: `fill` sends no keys, and would pass a field that takes none."""
    field.press("ControlOrMeta+a")
    field.press_sequentially(text)
    expect(field).to_have_value(text)


def answer(page, yes, **typed):
    dialog = page.get_by_role("dialog")
    for label, text in typed.items():
        type_into(dialog.get_by_label(label.replace("_", " ")), text)
    tap(dialog, yes)


def expect_state(page, state):
    expect(page.get_by_role("status", name="State")).to_have_text(state)


def new_recipe(page, name, product):
    tap(page, "New recipe")
    page.get_by_role("dialog").get_by_label("Product").select_option(product)
    answer(page, "Create", Recipe_name=name)
    expect(page.get_by_role("combobox", name="Recipe")).to_have_value(name)


def feed_class(page, name, pieces):
    tap(page, "Add a class")
    answer(page, "Add", Class_name=name)
    expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
    while int(page.locator(".stepper output").inner_text()) > pieces:
        tap(page, "Lower number to feed")
    page.get_by_role("button", name=f"Feed {pieces}").tap()
    expect(page.get_by_role("button", name=f"{name} {pieces}", exact=True)).to_be_visible()
    expect_state(page, "Stopped")


def misfits(page):
    """What would trouble a gloved hand: small targets, and a view that overflows the screen."""
    return page.evaluate("""() => {
        const controls = [...document.querySelectorAll("button, a, select")];
        const small = controls.filter((control) => {
            const {width, height} = control.getBoundingClientRect();
            return width > 0 && Math.min(width, height) < 55;
        });
        const frames = [document.documentElement, ...document.querySelectorAll("#view, .panel")];
        const spilt = frames.filter((frame) =>
            frame.scrollWidth > frame.clientWidth || frame.scrollHeight > frame.clientHeight);
        return [...small, ...spilt].map((node) => node.outerHTML.slice(0, 120));
    }""")


def look(page, name):
    for _ in on_each_screen(page, name):
        assert misfits(page) == []
