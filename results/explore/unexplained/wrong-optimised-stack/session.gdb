set cuda break_on_launch application
# Expect: a stop on the device
run
set cuda break_on_launch none
break kernel.cu:12 if blockIdx.x == 0 && threadIdx.x == 0
# Expect: a stop on the device at kernel.cu:12
continue
# Expect: no match of  at \S*kernel\.cu:(27)\b
backtrace
