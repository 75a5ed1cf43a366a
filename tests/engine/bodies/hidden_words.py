"""Bodies that show a word without holding its UTF-8 bytes, each with that word."""

import unicodedata

RUSSIAN = "Ваш заказ отправлен со склада и прибудет в четверг утром"
ENGLISH = "Your order has left the warehouse and will arrive on Thursday morning"
HIDDEN = [
    (rb'{"carrier": "AT\u0026T"}', "at&t"),
    (rb'{"url": "http:\/\/example.org\/a"}', "example.org/a"),
    (rb'{"name": "\u004D\u00fCller"}', "müller"),
    (rb'{"name": "Mu\u0308ller \ud83e\udd89"}', "müller 🦉"),
    (rb'{"path": "C:\\\u00fcber"}', "c:\\über"),
    (b"<a>AT&amp;T</a>", "AT&T"),
    (b"<a b='M&#252;ller &#x00141;\xc3\xb3d&#378;'/>", "Müller Łódź"),
    (b"<a><Due_x0020_date>1</Due_x0020_date></a>", "due date"),
    (b'id,size\n1,"a 5"" nail"\n2,b\n', '5" nail'),
    (r'{"carrier": "AT\u0026T"}'.encode("utf-16-le"), "AT&T"),
    ("<a>AT&amp;T</a>".encode("utf-16"), "AT&T"),
    (ENGLISH.encode("utf-32-le"), "thursday"),
    (ENGLISH.encode("cp500"), "warehouse"),
    (RUSSIAN.encode("cp1251"), "ЧЕТВЕРГ"),
    (unicodedata.normalize("NFD", "Müller 한국 がき").encode(), "MÜLLER 한국 がき"),
    ("Müller".encode(), "Mu\u0308ller"),
    ("Viê\u0323t Nam".encode(), "Việt"),
    (b"ascii " * 5000 + RUSSIAN.encode("cp1251") * 9, "склада"),
]
