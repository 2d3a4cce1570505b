heddle_program(launch_bench *.cpp heddle_support)
add_dependencies(launch_bench heddle)
