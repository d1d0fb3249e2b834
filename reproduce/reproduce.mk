# Both studies' tables and figures. docs/results.md describes the variables.

# XLNet and CLIP join the defaults where the hub serves them. Delete this file to ask it again.
ifneq ($(filter reproduce,$(MAKECMDGOALS)),)
ifneq ($(origin LMS) $(origin MODELS),command line command line)
include $(RESULTS)/available.mk
endif
endif
$(RESULTS)/available.mk: | $(INSTALLED)
	mkdir -p $(@D)
	python reproduce/available.py xlnet-base-cased openai/clip-vit-base-patch32 > $@

MODELS ?= bert-base-uncased sentence-transformers/all-MiniLM-L6-v2
SANC_MODELS ?= $(filter openai/clip%,$(AVAILABLE))
LMS ?= openai-gpt gpt2 gpt2-large bert-base-uncased bert-large-uncased distilbert-base-cased \
  roberta-base $(filter xlnet%,$(AVAILABLE))
NOVEL ?= 10000
FIGURES ?= png
LOCAL_MODELS := $(filter-out openai:% mistral:% google:% static:%,$(MODELS))

empty :=
space := $(empty) $(empty)
escaped = $(subst $(space),\$(space),$1)
folder = $(RESULTS)/models/$(subst :,--,$(subst /,__,$1))
each = $(foreach model,$1,$(addprefix $(call folder,$(model))/,$2))
# A model that is a folder or a file is a prerequisite of what it gives.
files_of = $(wildcard $(patsubst static:%,%,$(filter static:%,$1)) $(subst :,,$1)/*.json $(subst :,,$1)/*.safetensors)

# A file that changes only when a variable's value does, so that only what it feeds is made again.
setting = $(RESULTS)/settings/$1$(if $(filter reproduce,$(MAKECMDGOALS)),$(shell \
  mkdir -p $(RESULTS)/settings; file=$(RESULTS)/settings/$1; \
  echo '$($1)' | cmp -s - $$file || echo '$($1)' > $$file))
VERSION := cce/__init__.py
ITEMS := $(RESULTS)/items
FIGURE := $(RESULTS)/figures
made = @mkdir -p $(@D)

$(ITEMS)/ladec.jsonl: $(call escaped,$(LADEC)) $(call setting,LADEC) $(VERSION) | $(INSTALLED)
	$(made)
	cce data ladec $(if $(LADEC),'$(LADEC)') --all-parses -o $@
$(ITEMS)/ladec-nc.jsonl: $(ITEMS)/ladec.jsonl $(call setting,NOVEL)
	cce data ladec-nc $(if $(LADEC),'$(LADEC)') -n $(NOVEL) -o $@
$(ITEMS)/sanc.jsonl $(ITEMS)/paraphrases.jsonl: $(VERSION) | $(INSTALLED)
	$(made)
	cce data $(basename $(@F)) -o $@
$(ITEMS)/bluehat.jsonl: $(call escaped,$(BLUEHAT)) $(call setting,BLUEHAT) $(VERSION) | $(INSTALLED)
	$(made)
	cce data bluehat $(if $(BLUEHAT),'$(BLUEHAT)') -o $@
$(ITEMS)/bluehat-published.jsonl: $(ITEMS)/bluehat.jsonl
	cce data bluehat $(if $(BLUEHAT),'$(BLUEHAT)') --as-published -o $@

EMBED_SETTING := $(call setting,EMBED_OPTIONS)
define embedding_model
$(addprefix $2/,ladec.h5 ladec-nc.h5 sanc.h5 paraphrases.h5): $2/%.h5: $(ITEMS)/%.jsonl $(EMBED_SETTING) $(call files_of,$1)
	$$(made)
	cce embed $$< -m '$1' $(if $(filter $1,$(LOCAL_MODELS)),,$(EMBED_OPTIONS)) -o $$@
$2/sanc-mean.scores.jsonl: $(ITEMS)/sanc.jsonl $2/sanc.h5
	cce embed $$< -m '$1' --pooling mean | cce compose --method add | cce score -o $$@
$2/layers.scores.jsonl: $(ITEMS)/ladec.jsonl $2/ladec.h5
	cce embed $$< -m '$1' --layer all --no-cache | cce compose --method add,ridge,mean,c1,c2 \
	  | cce score --fields dataset,model,layer,compound,c1,c2,method,cosine,baseline,rank,signature -o $$@
endef
$(foreach model,$(sort $(MODELS) $(SANC_MODELS)),$(eval $(call embedding_model,$(model),$(call folder,$(model)))))

define language_model
$2/true.surprisal.jsonl: $(ITEMS)/bluehat.jsonl $(call files_of,$1)
	$$(made)
	cce surprisal $$< -m '$1' -o $$@
$2/published.surprisal.jsonl: $(ITEMS)/bluehat-published.jsonl $(call files_of,$1)
	$$(made)
	cce surprisal $$< -m '$1' --scoring visible -o $$@
$2/retention.jsonl: $(ITEMS)/bluehat.jsonl $(call files_of,$1)
	$$(made)
	cce retention $$< -m '$1' -o $$@
endef
$(foreach model,$(sort $(LMS)),$(eval $(call language_model,$(model),$(call folder,$(model)))))

%/paraphrases.scores.jsonl: %/paraphrases.h5
	cce compose $< --method add,c1,c2 | cce score -o $@
%/sanc.scores.jsonl: %/sanc.h5
	cce compose $< | cce score -o $@
%/sanc.ridge.jsonl: %/sanc.h5
	cce compose $< --method ridge -o $@
%.grid.scores.jsonl: %.h5
	cce compose $< --method weighted,dilation --alpha-grid 0.1,0.9,0.1 --lambda-grid -1,1,0.1 | cce score -o $@
%.scores.jsonl: %.h5
	cce compose $< --method all | cce score -o $@
%.summary.jsonl: %.scores.jsonl
	cce jsdiv $< -o $@
%/ladec.correlation.jsonl: %/ladec.scores.jsonl
	cce correlate $< -o $@
%/true.accuracy.jsonl: %/true.surprisal.jsonl
	cce accuracy $< -o $@
%/published.accuracy.jsonl: %/published.surprisal.jsonl
	cce accuracy $< --expect higher -o $@
$(RESULTS)/humans/true.accuracy.jsonl: $(call escaped,$(RATINGS)) $(call setting,RATINGS) | $(INSTALLED)
	$(made)
	cce accuracy '$(RATINGS)' --field rating --expect higher --log --dataset humans -o $@

# $(call figure,NAME,ARGUMENTS OF cce plot,INPUTS,OTHER PREREQUISITES), unless it has no inputs.
define figure_rule
ALL_FIGURES += $(foreach suffix,$(FIGURES),$(FIGURE)/$1.$(suffix))
$(foreach suffix,$(FIGURES),$(FIGURE)/$1.$(suffix)): $3 $4
	$$(made)
	cce plot $2 $(strip $3) -o $$@
endef
figure = $(if $(strip $3),$(eval $(call figure_rule,$1,$2,$3,$4)))
comma := ,
SIX := add,weighted,multiply,dilation,ridge,mlp
CHOSEN := $(call setting,MODELS)
CHOSEN_LMS := $(call setting,LMS)
HUMANS := $(if $(RATINGS),--ratings '$(RATINGS)')
FOCUS := $(firstword $(filter gpt2 %/gpt2,$(LMS)) $(LMS))

$(call figure,compounds-2,density --method $(SIX),$(call each,$(MODELS),ladec.scores.jsonl),$(CHOSEN))
$(call figure,compounds-3,density --method add,$(call each,$(MODELS),sanc.scores.jsonl),$(CHOSEN))
$(call figure,compounds-4,density --overlay,$(call each,$(MODELS),paraphrases.scores.jsonl),$(CHOSEN))
$(call figure,compounds-5,dominance,$(call each,$(MODELS),sanc.scores.jsonl),$(CHOSEN))
$(call figure,compounds-6,umap --method ridge,$(call each,$(MODELS),sanc.ridge.jsonl),$(CHOSEN))
$(call figure,compounds-7,density,$(call each,$(MODELS),ladec.grid.scores.jsonl ladec-nc.grid.scores.jsonl),$(CHOSEN))
$(call figure,controls,density --method add$(comma)mean$(comma)c1$(comma)c2,$(call each,$(MODELS),ladec.scores.jsonl),$(CHOSEN))
$(call figure,correlations,correlation,$(call each,$(MODELS),ladec.correlation.jsonl),$(CHOSEN))
$(call figure,layers-cosine,layers,$(call each,$(LOCAL_MODELS),layers.scores.jsonl),$(CHOSEN))
$(call figure,layers-rank,layers --field rank,$(call each,$(LOCAL_MODELS),layers.scores.jsonl),$(CHOSEN))
$(call figure,bluehat-1,surprisal $(HUMANS),$(call each,$(LMS),true.surprisal.jsonl),$(CHOSEN_LMS) $(call setting,RATINGS) $(call escaped,$(RATINGS)))
$(call figure,bluehat-1-published,surprisal,$(call each,$(LMS),published.surprisal.jsonl),$(CHOSEN_LMS))
$(call figure,bluehat-2-distance,retention,$(call each,$(FOCUS),retention.jsonl),$(CHOSEN_LMS))
$(call figure,bluehat-2-layers,retention --by-layer,$(call each,$(FOCUS),retention.jsonl),$(CHOSEN_LMS))
$(call figure,bluehat-3,retention,$(call each,$(LMS),retention.jsonl),$(CHOSEN_LMS))

SUMMARIES := \
  $(call each,$(MODELS),$(addsuffix .summary.jsonl,ladec ladec-nc ladec.grid ladec-nc.grid sanc) ladec.correlation.jsonl) \
  $(call each,$(SANC_MODELS),sanc.summary.jsonl) \
  $(call each,$(LOCAL_MODELS),sanc-mean.summary.jsonl layers.summary.jsonl) \
  $(call each,$(LMS),true.accuracy.jsonl published.accuracy.jsonl) \
  $(if $(RATINGS),$(RESULTS)/humans/true.accuracy.jsonl)

# Naming these keeps make from deleting them as intermediate files.
KEPT := $(call each,$(MODELS),ladec-nc.scores.jsonl) $(call each,$(SANC_MODELS),sanc.scores.jsonl)

reproduce: $(RESULTS)/report.md
$(RESULTS)/report.md: $(SUMMARIES) $(KEPT) $(ALL_FIGURES) $(wildcard reproduce/*.py) reproduce/published.csv \
  $(foreach name,MODELS SANC_MODELS LMS RATINGS FIGURES,$(call setting,$(name)))
	@echo "writing $@, and its tables in $(RESULTS)/tables"
	@python reproduce/report.py $@ $(SUMMARIES) $(ALL_FIGURES)
