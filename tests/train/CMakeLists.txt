if(CIRCLET_TRAINING)
  circlet_add_test(train .)
  target_link_libraries(train_test PRIVATE circlet_quantize circlet_train)
endif()
