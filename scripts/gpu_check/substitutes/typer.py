"""Commands are called as plain functions, so the descriptions of their options go unread."""


def Option(*names: object, **settings: object) -> None:
    return None


Argument = Option
