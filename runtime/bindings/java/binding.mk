# The Java jar, with the library inside.

JAVA_ENV = env PATH='$(TOOLCHAINS)/openjdk/bin':"$$PATH"
JAVA_JAR = $(PACKAGES)/ambi-$(VERSION).jar
JAVA_STAGE = $(BUILD)/java
JAVA_SOURCES = $(wildcard runtime/bindings/java/*.java runtime/bindings/java/ambi/*.java)
JAVA_PROGRAMS = examples/java/Products.java tests/bindings/java/Behaviours.java
JAVAC = $(JAVA_ENV) javac -J-XX:TieredStopAtLevel=1 --release 22 -Xlint:all -Werror

deps-java:
	@$(JAVA_ENV) sh runtime/bindings/toolchain.sh '$(TOOLCHAINS)/openjdk' 'openjdk>=22' \
	    javac --release 22 --version

package-java: $(JAVA_JAR)

$(JAVA_JAR): $(BUILD)/$(SONAME) $(JAVA_SOURCES)
	rm -rf $(JAVA_STAGE) && mkdir -p $(JAVA_STAGE)/ambi $(@D)
	$(JAVAC) -Xdoclint:all,-missing -d $(JAVA_STAGE) $(JAVA_SOURCES)
	$(OBJCOPY) --strip-debug $< $(JAVA_STAGE)/ambi/libambi-linux-$$(uname -m).so
	$(JAVA_ENV) jar --create --file '$@' --module-version $(VERSION) -C $(JAVA_STAGE) .

test-java: package-java
	$(JAVA_ENV) sh tests/bindings/java/check.sh '$(abspath $(JAVA_JAR))' '$(abspath $(BUILD))/ambi'

lint-java: package-java
	clang-format --dry-run --Werror $(JAVA_SOURCES) $(JAVA_PROGRAMS)
	$(JAVAC) --class-path '$(JAVA_JAR)' -d $(JAVA_STAGE)-programs $(JAVA_PROGRAMS)
