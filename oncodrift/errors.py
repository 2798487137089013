"""The one exception that users are meant to see."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and, where there is one, the remedy.

    Commands print it and exit with status 2, and the service answers it with a 4xx.

    Examples
    --------
    >>> import oncodrift
    >>> try:
    ...     oncodrift.load("nowhere")
    ... except oncodrift.InputError as error:
    ...     print(error)
    nowhere holds no state, and is no model file or bundled model (breast-intrinsic)
    """
