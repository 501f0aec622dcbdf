target triple = "armv7-apple-ios"
define fastcc double @f([4 x double],[3 x double],[2 x double] %c){ %r = extractvalue [2 x double] %c, 0
ret double %r}
