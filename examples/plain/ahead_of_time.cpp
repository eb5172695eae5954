#include "axpy.h"
#include "check.hpp"

int main() { return check("ahead of time", axpy); }
