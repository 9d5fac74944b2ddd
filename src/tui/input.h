#ifndef PMTOP_TUI_INPUT_H
#define PMTOP_TUI_INPUT_H

#define INPUT_CONTROL(letter) ((letter) - '@')

/* Keys that are no character. They follow the last Unicode code. */
enum input_key {
	INPUT_UP = 0x110000,
	INPUT_DOWN,
	INPUT_LEFT,
	INPUT_RIGHT,
	INPUT_PAGE_UP,
	INPUT_PAGE_DOWN,
	INPUT_HOME,
	INPUT_END,
	INPUT_ENTER,
	INPUT_ESCAPE,
	INPUT_BACKSPACE,
	INPUT_BACK_TAB,
	INPUT_F1,
	INPUT_F3,
	INPUT_F4,
	INPUT_F5,
	INPUT_F6,
	INPUT_F9,
	INPUT_F10,
	INPUT_CLICK,
	INPUT_WHEEL_UP,
	INPUT_WHEEL_DOWN,
};

struct input {
	int key;  /* a Unicode character or an enum input_key */
	int x, y; /* of the mouse */
};

#endif
