from engine.lab.lesson import lessons

LESSONS = {lesson.name: lesson for lesson in lessons()}


def figure(scene, id):
    return next(each for each in scene.figures if each.id == id)


def texts(scene, id):
    return [piece.message.text for piece in figure(scene, id).pieces]


def flights(transitions):
    return [
        (flight.source, flight.target, flight.piece.message.text, flight.motion)
        for transition in transitions
        for flight in transition.flights
    ]


def choose(player, id, title, text=None):
    (offer,) = [each for each in player.offers(id) if each.title == title]
    assert offer.needs_text == (text is not None)
    return player.act(offer.action, text)


def without_guids(scene):
    def plain(piece):
        message = piece.message
        number = message.id.partition("\\")[2]
        return (piece.state, message.body, number, message.key, message.sent_at)

    figures = [
        (each.id, each.at, each.is_down, each.caption, each.count, [*map(plain, each.pieces)])
        for each in scene.figures
    ]
    return scene.seconds, scene.wires, figures
