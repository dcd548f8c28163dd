# The Java jar and its POM, with each platform's library inside.

JAVA_ENV = env PATH='$(TOOLCHAINS)/openjdk/bin':"$$PATH"
JAVA_JAR = $(PACKAGES)/ambi-$(VERSION).jar
JAVA_POM = $(JAVA_JAR:.jar=.pom)
JAVA_STAGE = $(BUILD)/java
JAVA_SOURCES = $(wildcard runtime/bindings/java/*.java runtime/bindings/java/ambi/*.java)
JAVA_PROGRAMS = examples/java/Products.java tests/bindings/java/Behaviours.java
JAVAC = $(JAVA_ENV) javac -J-XX:TieredStopAtLevel=1 --release 22 -Xlint:all -Werror

deps-java:
	@$(JAVA_ENV) sh runtime/bindings/toolchain.sh '$(TOOLCHAINS)/openjdk' 'openjdk>=22' \
	    javac --release 22 --version

package-java: $(JAVA_JAR)

$(JAVA_POM): runtime/bindings/java/pom.xml.in Makefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< > $@

$(JAVA_JAR): $(NATIVE_LIBRARIES) $(JAVA_SOURCES) $(JAVA_POM)
	rm -rf $(JAVA_STAGE) && mkdir -p $(JAVA_STAGE)/META-INF/maven/ambi/ambi
	$(JAVAC) -Xdoclint:all,-missing -d $(JAVA_STAGE) $(JAVA_SOURCES)
	$(GATHER_LIBRARIES) $(JAVA_STAGE)/ambi/native
	cp $(JAVA_POM) $(JAVA_STAGE)/META-INF/maven/ambi/ambi/pom.xml
	$(JAVA_ENV) jar --create --file '$@' --module-version $(VERSION) -C $(JAVA_STAGE) .

test-java: package-java
	$(JAVA_ENV) sh tests/bindings/java/check.sh '$(abspath $(JAVA_JAR))' '$(abspath $(BUILD))/ambi'

lint-java: package-java
	clang-format --dry-run --Werror $(JAVA_SOURCES) $(JAVA_PROGRAMS)
	$(JAVAC) --class-path '$(JAVA_JAR)' -d $(JAVA_STAGE)-programs $(JAVA_PROGRAMS)
