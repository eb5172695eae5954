// A toolkit without cuRAND lacks this header.
