cmake_minimum_required(VERSION 3.20)
project(user C)
find_package(Ambi 0.1 REQUIRED)

add_executable(built built.c)
ambi_add_kernels(built scale.ambi)

add_executable(square square.c)
target_link_libraries(square PRIVATE Ambi::static)
